data: {generate: {name: moons, rows: 100, noise: 0.2}}
formulation: kernel_dual
kernel: {name: rbf, gamma: 1}
solver: [native, clarabel]
C: [0.3, 30]
repeats: 3    # Each time is the median of three runs.
