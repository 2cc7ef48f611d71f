size: 12x12
layers:
  - avgpool: 2
  - dense: classes
