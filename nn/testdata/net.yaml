size: 24x32
channels: 3
layers:
  - conv: [16, 5]
    name: stem
  - batchnorm
  - relu
  - maxpool: 2
  - name: stage
    repeat: 2
    residual:
      - conv: {filters: 16, kernel: 3, bias: false}
      - batchnorm
  - concat:
      - conv: [8, 1]
      - - conv: {filters: 8, kernel: [3, 1], padding: [1, 0], init: he}
        - hardswish
  - depthwise: {kernel: 3, stride: 2}
  - se: 4
  - add:
      - identity
      - avgpool: {kernel: 3, stride: 1, padding: same}
  - gate: [sigmoid]
  - globalavgpool
  - dropout: 0.2
  - dense: classes
