"""Where a torch model runs. Only worker processes import this."""

import torch


def choose_device(named: str | None) -> torch.device:
    found = named or torch.accelerator.current_accelerator(check_available=True)
    return torch.device(found or "cpu")


def most_workers(device: str | None) -> int | None:
    """Workers on one GPU would each hold a copy of the model, and wait for each other."""
    return None if choose_device(device).type == "cpu" else 1
