"""The choice between GPU and CPU, made the same way for every framework."""

from recsys.errors import BadInput


def use_gpu(wanted: str, framework: str, sees_gpu: bool) -> bool:
    if wanted == "cuda" and not sees_gpu:
        raise BadInput(
            f'the step is to use CUDA, but {framework} sees no GPU. Fix the driver, or set compute.device to "cpu".'
        )
    return sees_gpu and wanted != "cpu"
