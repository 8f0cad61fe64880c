from typedtensor.utils import data


class Computed(data.Dataset):
    def __init__(self, compute, length=12):
        self.compute, self.length = compute, length

    def __getitem__(self, index):
        return self.compute(index)

    def __len__(self):
        return self.length


class Sharded(data.IterableDataset):
    def __iter__(self):
        worker = data.get_worker_info()
        return iter(range(7) if worker is None else range(worker.id, 7, worker.num_workers))

    def __len__(self):
        return 7


def listed(loader):
    return [batch.tolist() for batch in loader]


def samples(compute, length=12, **options):
    return data.DataLoader(Computed(compute, length), None, **{"num_workers": 2, "timeout": 60} | options)
