batch_size: 64
model:
  hidden: 48
optimizer:
  lr: 0.03
  warmup_steps: 100
rng: PCG64
seed: 4
steps: 2000
