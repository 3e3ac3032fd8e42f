batch_size: 64
model:
  hidden: 12
optimizer:
  lr: 0.03
  warmup_steps: 100
rng: Philox
seed: 2
steps: 2000
