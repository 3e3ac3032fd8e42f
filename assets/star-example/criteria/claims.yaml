version: 1
claims:
  - quote: one wide hidden layer separates the spirals
    runs:
      00_wide_v2: width 64
  - quote: cut the width from 64 to 4
    kind: ablation
    varied: hidden width
    runs:
      00_wide_v2: width 64
      01_narrow: width 4
  - quote: the result survives label noise
