# docs/tools/README.md says how the manual is written, tested and built.
site_name: margin_models
site_description: Margin classifiers as cvxpy problems, with every answer certified from the data
site_dir: build/site
use_directory_urls: false   # so that the site can be read from a folder

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Guides:
      - Compare models on your own table: guides/models.md
      - Try a formulation of your own: guides/own-formulation.md
      - Compare solvers: guides/solvers.md
      - Run a paper's experiments: guides/experiments.md
  - Reference:
      - Problem files and commands: problem-files.md
      - Selecting and comparing: comparing.md
      - Experiments: experiments.md
      - Data: data.md
      - The Python API: api.md
      - Models and results: results.md
      - Many classes, and scikit-learn: many-classes.md
      - Your own formulations and solvers: your-own.md
      - Formulas as text: formula-text.md
      - Functions of X and y: functions-of-x-and-y.md
      - Any cvxpy problem: any-problem.md
      - The mathematics: mathematics.md
      - The certificate: certificate.md
      - Solvers: solvers.md
      - Benchmarks: benchmarks.md
  - For contributors:
      - Architecture: architecture.md
      - Writing the manual: tools/README.md

not_in_nav: /files/
exclude_docs: |
  *.py
  __pycache__/
validation:
  omitted_files: warn
  anchors: warn
  unrecognized_links: warn

theme:
  name: material
  font: false               # They would be fetched from the network.
  features: [content.code.copy, navigation.footer, navigation.sections]
extra_css: [tools/site.css]
hooks: [docs/tools/hooks.py]

markdown_extensions:
  - toc: {permalink: true, toc_depth: 3}
  - pymdownx.highlight: {pygments_lang_class: true}
  - pymdownx.superfences

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: numpy
            docstring_section_style: list
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_labels: false
            show_bases: false
            members_order: source
            filters: ["!^_"]
            separate_signature: true
