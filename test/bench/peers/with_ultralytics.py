"""Usage: with_ultralytics.py MODEL VIDEO|FOLDER

Ultralytics with its defaults: on the zone of every frame of a video, or on each image in a folder.
"""

import itertools
import os
import sys

from common import open_video, report, zone_of
from ultralytics import YOLO


def strongest(result):
    return max(result.boxes.conf.tolist(), default=0)


model, source = YOLO(sys.argv[1], task="detect"), sys.argv[2]
if os.path.isdir(source):
    for result in model.predict(source, stream=True, verbose=False):
        report(os.path.basename(result.path), strongest(result))
else:
    video = open_video(source)
    for number in itertools.takewhile(lambda _: video.grab(), itertools.count()):
        report(number, strongest(model.predict(zone_of(video.retrieve()[1]), verbose=False)[0]))
