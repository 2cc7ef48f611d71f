"""Write to standard output what Pillow and torchvision make of image files, as [H,W,C] bytes.

Arguments: a list of Target values as JSON, then the files.
"""

import json
import sys

from PIL import Image, ImageOps
from torchvision import transforms


def main() -> None:
    settings = json.loads(sys.argv[1])
    for path in sys.argv[2:]:
        upright = ImageOps.exif_transpose(Image.open(path))
        for setting in settings:
            height, width = setting["Height"], setting["Width"]
            resample = Image.Resampling[setting["Filter"].upper()]
            image = upright.convert("L" if setting["Channels"] == 1 else "RGB")
            if setting["Fit"] == "crop":
                image = transforms.Resize(int(height / setting["CropFraction"]), resample)(image)
                image = transforms.CenterCrop((height, width))(image)
            else:
                image = image.resize((width, height), resample)
            sys.stdout.buffer.write(image.tobytes())


if __name__ == "__main__":
    main()
