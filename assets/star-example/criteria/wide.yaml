version: 1
criteria:
  - quote: Mean validation accuracy ≥ 95% over 3 seeds.
    expect: val_acc >= 95%
    count: 3
  - quote: Seed-to-seed std under 2pp.
    expect: std(val_acc) < 2pp
  - quote: stop if validation accuracy < 0.55
    kind: kill
    expect: val_acc < 0.55
