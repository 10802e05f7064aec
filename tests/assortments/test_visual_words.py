import io

import numpy as np
import pytest
import torch
from PIL import Image
from torchvision.transforms.functional import normalize

from recsys.assortments import photos, resnet
from recsys.assortments.visual_words import CHANNELS, Photo, PhotoReader, calibrate, packed_words
from recsys.assortments.web_photos import WebPhotos
from recsys.config.settings import Photos
from recsys.errors import BadInput
from recsys.ingest.downloads import Downloader
from recsys.vector_cache import VectorCache

WEIGHTS = Photos().weights


def encoded(image, file_format="PNG", **options):
    file = io.BytesIO()
    image.save(file, file_format, **options)
    return file.getvalue()


@pytest.fixture(scope="module")
def pixels():
    blotches = np.random.default_rng(0).integers(256, size=(3, 14, 14, 3), dtype=np.uint8)
    return np.stack([photos.decode_photo(encoded(Image.fromarray(blotch))) for blotch in blotches])


@pytest.fixture(scope="module")
def stock_means(pixels):
    model, means = resnet.pretrained(WEIGHTS), []
    for block in resnet.BLOCKS:
        model.get_submodule(f"{block}.conv3").register_forward_hook(lambda _, __, out: means.append(out.mean((2, 3))))
    with torch.inference_mode():
        model(
            normalize(torch.from_numpy(pixels).permute(0, 3, 1, 2) / 255, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
        )
    return torch.cat(means, dim=1).numpy()


@pytest.mark.parametrize(("precision", "tolerance"), [(torch.float32, 1e-4), (torch.bfloat16, 0.03)])
def test_the_fast_path_matches_the_whole_network_with_hooks(pixels, stock_means, precision, tolerance):
    means = resnet.ChannelMeans(WEIGHTS, "cpu", precision)(pixels)
    assert means.shape == (3, 2816)
    assert np.linalg.norm(means - stock_means) < tolerance * np.linalg.norm(stock_means)


@pytest.mark.parametrize(
    ("features", "precision"), [({"avx2": True}, torch.float32), ({"avx512_bf16": True}, torch.bfloat16)]
)
def test_precision_follows_the_hardware(monkeypatch, features, precision):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: features)
    assert resnet.fastest_precision(torch.device("cpu")) == precision


def test_cuda_without_a_gpu_is_refused(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(BadInput, match="sees no GPU"):
        resnet.ChannelMeans(WEIGHTS, "cuda")


def test_a_transparent_background_is_white():
    assert (photos.decode_photo(encoded(Image.new("RGBA", (50, 50), (0, 0, 0, 0)))) == 255).all()


def test_a_photo_is_turned_upright_and_padded():
    exif = Image.Exif()
    exif[0x0112] = 6
    decoded = photos.decode_photo(encoded(Image.new("RGB", (400, 100)), "JPEG", exif=exif))
    assert (decoded[0, 112].max(), decoded[112, 0].min()) == (0, 255)


def test_a_huge_photo_is_refused_before_decoding():
    with pytest.raises(photos.BrokenPhoto, match="pixels"):
        photos.decode_photo(encoded(Image.new("1", (9000, 9000))))


class Brightness:
    batch = 2

    def __call__(self, pixels):
        return np.repeat(pixels.mean(axis=(1, 2, 3))[:, None], CHANNELS, axis=1)


def test_no_photo_is_computed_twice_and_broken_ones_are_listed(tmp_path):
    def read(*names):
        web = WebPhotos(tmp_path / "addresses.sqlite", Downloader([], 0), 0)
        reader = PhotoReader(Brightness, VectorCache(tmp_path / "cache.sqlite"), web)
        return reader, {names[at]: means[0] for at, means, *_ in reader.read([str(tmp_path / name) for name in names])}

    for name, level in {"a": 10, "copy": 10, "b": 20, "c": 30}.items():
        Image.new("L", (9, 9), level).save(tmp_path / name, "PNG")
    (tmp_path / "cut").write_bytes(encoded(Image.effect_noise((99, 99), 50), "JPEG")[:900])
    reader, found = read("a", "gone", "cut", "copy", "b", "c")
    assert (found, reader.computed) == ({"a": 10, "copy": 10, "b": 20, "c": 30}, 3)
    assert [entry.reason for entry in reader.set_aside] == ["missing", "damaged or not a picture"]

    (tmp_path / "a").rename(tmp_path / "renamed")
    Image.new("L", (9, 9), 40).save(tmp_path / "b", "PNG")
    reader, found = read("renamed", "b", "c")
    assert (found, reader.computed) == ({"renamed": 10, "b": 40, "c": 30}, 1)


def test_a_product_has_the_union_of_its_photos_words():
    means = np.random.default_rng(0).normal(size=(100, CHANNELS))
    thresholds = calibrate(means, 0.1)
    active = means > thresholds
    assert (active.sum(axis=0) == 10).all()
    words = np.unpackbits(
        packed_words([Photo(n, means[n], None, False) for n in (0, 1)], [[0], [0, 1]], 3, thresholds), axis=1
    )
    assert (words == [active[0] | active[1], active[1], np.zeros(CHANNELS)]).all()
