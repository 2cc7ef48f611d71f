"""Writes Keras networks as ONNX, each with an input and Keras's answer. Needs tensorflow and tf2onnx.

python from_keras.py FOLDER                the small networks that are committed here
python from_keras.py FOLDER MobileNetV2    Keras's applications, with random weights
"""

import sys
from pathlib import Path

import keras
import numpy as np
from keras import layers


def stack() -> keras.Model:
    """The network of Keras's image classification tutorials."""
    return keras.Sequential([
        keras.Input((17, 14, 3)),
        layers.Rescaling(0.5, offset=-1),
        layers.Conv2D(5, 3, padding="same", activation="relu"),
        layers.MaxPooling2D(),
        layers.Conv2D(4, 3, strides=2, padding="same"),
        layers.BatchNormalization(),
        layers.Activation("tanh"),
        layers.AveragePooling2D(2, strides=1, padding="same"),
        layers.Flatten(),
        layers.BatchNormalization(),
        layers.Dropout(0.3),
        layers.Dense(7),
        layers.BatchNormalization(),
        layers.Activation("sigmoid"),
        layers.Dense(5, activation="softmax"),
    ])  # fmt: skip


def blocks() -> keras.Model:
    """The blocks of Keras's ResNet, MobileNet and EfficientNet, on a grey image."""
    image = keras.Input((15, 18, 1))
    x = layers.Rescaling(0.7, offset=0.2)(image)
    x = layers.Conv2D(6, 3, strides=2, activation="swish")(layers.ZeroPadding2D(((0, 1), (0, 1)))(x))
    y = layers.DepthwiseConv2D(3, padding="same", use_bias=False)(x)
    y = layers.Activation("hard_swish")(layers.BatchNormalization()(y))
    gate = layers.Reshape((1, 1, 6))(layers.GlobalAveragePooling2D()(y))
    gate = layers.Conv2D(6, 1, activation="hard_sigmoid")(gate)
    x = layers.ReLU(6)(layers.BatchNormalization()(x + layers.Multiply()([y, gate])))
    x = layers.MaxPooling2D(3, 2)(layers.ZeroPadding2D(1)(x))
    x = layers.Concatenate()([x, layers.SeparableConv2D(3, 3, padding="same", depth_multiplier=2)(x)])
    x = layers.Multiply()([x, layers.Dense(9, activation="sigmoid")(layers.GlobalAveragePooling2D(keepdims=True)(x))])
    x = layers.Concatenate()([layers.GlobalAveragePooling2D()(x), layers.GlobalMaxPooling2D()(x)])
    return keras.Model(image, layers.Dense(5)(x))


def write(folder: Path, name: str, net: keras.Model) -> None:
    random = np.random.default_rng(1)
    for weight in net.weights:
        if len(weight.shape) == 1:
            low = 0.5 if weight.name in ("gamma", "moving_variance") else -0.5
            weight.assign(random.uniform(low, low + 1, weight.shape))
    x = random.normal(size=(2, *net.input_shape[1:])).astype(np.float32)
    x.tofile(folder / f"{name}.input")
    net(x).numpy().tofile(folder / f"{name}.output")
    net.export(str(folder / f"{name}.keras.onnx"), format="onnx", verbose=False)


if __name__ == "__main__":
    keras.utils.set_random_seed(1)
    out = Path(sys.argv[1])
    for application in sys.argv[2:]:
        build = getattr(keras.applications, application)
        write(out, application, build(weights=None, input_shape=(224, 224, 3), classifier_activation=None))
    if not sys.argv[2:]:
        write(out, "stack", stack())
        write(out, "blocks", blocks())
