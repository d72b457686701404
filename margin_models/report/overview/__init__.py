"""What a study found, in sentences and small tables. The page, the terminal and a notebook show these."""
