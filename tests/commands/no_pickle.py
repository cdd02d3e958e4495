"""`pannier`, in a process whose torch.distributed can neither send nor receive a pickle."""

from torch.distributed import distributed_c10d

from pannier.cli import main

if __name__ == "__main__":
    assert distributed_c10d._pickler and distributed_c10d._unpickler  # noqa: PT018
    distributed_c10d._pickler = distributed_c10d._unpickler = None
    main()
