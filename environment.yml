# From this folder: micromamba create -f environment.yml (or conda env create).
# pip installs the project and its libraries, because conda-forge's openai is far older than we need.
name: toolmatrix
channels:
  - conda-forge
dependencies:
  - python>=3.11,<3.14
  - pip
  - pip:
      - -e .
