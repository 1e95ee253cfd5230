"""LSTMs and a small network for images in Keras, on TensorFlow."""

from functools import partial
from typing import Any

import keras
import tensorflow as tf

from benchmarks.frameworks.workload import LSTMS, Lstm, Workload, random


def _workload(device: str, layers: list[Any], shape: tuple[int, ...], is_training: bool) -> Workload:
    place = "/GPU:0" if device == "cuda" else "/CPU:0"
    with tf.device(place):
        model = keras.Sequential([keras.Input(shape[1:]), *layers])
        for weights in model.trainable_weights:
            weights.assign(random(*weights.shape, scale=0.1))
        x = tf.identity(random(*shape))

    def compute(x: Any) -> Any:
        if not is_training:
            return model(x)
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(model(x, training=True) ** 2)
        return tape.gradient(loss, model.trainable_weights)[0]

    compiled = tf.function(compute)
    last = {}

    def step() -> None:
        with tf.device(place):
            last["y"] = compiled(x).numpy()

    return Workload(step, lambda: last["y"])


def _lstm(shape: Lstm, device: str) -> Workload:
    layers = [keras.layers.LSTM(shape.hidden, return_sequences=left > 1) for left in range(shape.layers, 0, -1)]
    return _workload(device, layers, (shape.batch, shape.steps, shape.hidden), is_training=False)


def _small_model(device: str) -> Workload:
    layers = [
        keras.layers.Conv2D(16, 3, padding="same", activation="relu"),
        keras.layers.MaxPooling2D(),
        keras.layers.Conv2D(32, 3, strides=2),
        keras.layers.BatchNormalization(),
        keras.layers.SeparableConv2D(32, 3, padding="same", activation="relu"),
        keras.layers.AveragePooling2D(2),
        keras.layers.Reshape((-1, 32)),
        keras.layers.LSTM(32),
        keras.layers.Dense(10),
    ]
    return _workload(device, layers, (8, 36, 36, 3), is_training=True)


WORKLOADS = {**{name: partial(_lstm, shape) for name, shape in LSTMS.items()}, "small-model": _small_model}
