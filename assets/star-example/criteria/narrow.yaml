version: 1
criteria:
  - quote: 验证集准确率不低于 90%
    expect: val_acc >= 90%
  - quote: 训练损失无 NaN
    expect: nonfinite(loss) = 0
  - quote: stop if validation accuracy < 0.55
    kind: kill
    expect: val_acc < 0.55
