size: 14x14
layers:
  - conv: [8, 3]
  - batchnorm
  - relu
  - maxpool: 2
  - residual:
      - depthwise: {kernel: 3}
      - hardswish
      - conv: [8, 1]
  - se: 4
  - avgpool: 2
  - dropout: 0.1
  - dense: classes
