# An interpreter for `botorch-ict bench --python`: design-bench cannot share one with BoTorch.
# Ant, D'Kitty and Hopper also need MuJoCo 2.0, mujoco-py, gym and morphing-agents.
name: design-bench
channels:
  - conda-forge
dependencies:
  - python=3.8
  - pip
  - pip:
      - design-bench==2.0.20
      - deepchem==2.5.0
      - numpy==1.21.6
      - protobuf==3.19.6
      - rdkit-pypi==2022.9.5
      - scikit-learn==1.0.2
      - tensorflow-cpu==2.8.4
      - tokenizers==0.9.3
      - transformers==3.5.1
      - torch==1.7.1
      - torchvision==0.8.2
