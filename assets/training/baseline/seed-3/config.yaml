batch_size: 64
model:
  hidden: 12
optimizer:
  lr: 0.03
  warmup_steps: 100
rng: PCG64
seed: 3
steps: 2000
