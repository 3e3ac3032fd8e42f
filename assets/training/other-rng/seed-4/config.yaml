batch_size: 64
model:
  hidden: 12
optimizer:
  lr: 0.03
  warmup_steps: 100
rng: Philox
seed: 4
steps: 2000
