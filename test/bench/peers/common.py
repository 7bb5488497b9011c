"""What the peers share. Each prints a line of JSON for a picture: its source and its score."""

import json

import cv2
import numpy

ZONE = (0.33, 0.15, 0.67, 0.85)


def report(source, score):
    print(json.dumps({"source": str(source), "score": float(score)}), flush=True)


def zone_of(frame):
    height, width = frame.shape[:2]
    left, top, right, bottom = (round(share * side) for share, side in zip(ZONE, 2 * (width, height)))
    return frame[top:bottom, left:right]


def open_video(source):
    """One thread decodes, which takes the least processor time."""
    return cv2.VideoCapture(source, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])


def open_session(model):
    import onnxruntime

    cv2.setNumThreads(1)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options)


class Yolo:
    """Gives a picture the score of its strongest box, with no more work than that takes."""

    def __init__(self, model):
        self.session = open_session(model)
        self.input = self.session.get_inputs()[0]

    def __call__(self, picture):
        side = self.input.shape[-1]
        height, width = (round(length * side / max(picture.shape)) for length in picture.shape[:2])
        top, left = (side - height) // 2, (side - width) // 2
        canvas = numpy.full((side, side, 3), 114, numpy.uint8)
        canvas[top : top + height, left : left + width] = cv2.resize(picture, (width, height))
        blob = cv2.dnn.blobFromImage(canvas, 1 / 255, swapRB=True)
        return self.session.run(None, {self.input.name: blob})[0][0, 4:].max()
