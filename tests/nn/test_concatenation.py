import torch

from gambench.nn.concatenation import Concatenation


def chain(x, weights, join):
    """Each part is a function of all before it, as NODE's layers are."""
    parts = [x]
    for weight in weights:
        parts.append((weight @ join(parts)).sin())
    return sum(part.sum() for part in parts[1:])


def test_a_concatenation_has_the_values_and_gradients_of_cat_over_several_batches():
    rng = torch.Generator().manual_seed(0)
    weights = [torch.randn(3, 2 + 3 * i, generator=rng, requires_grad=True) for i in range(4)]
    batches = [torch.randn(2, n, generator=rng, requires_grad=True) for n in (5, 5, 1)]
    growing = Concatenation(11)

    def in_place(parts):
        return growing.add(parts[-1]) if len(parts) > 1 else growing.start(parts[0])

    found, expected = (
        sum(chain(x, weights, join) for x in batches) for join in (in_place, torch.cat)
    )
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(
        *(torch.autograd.grad(total, weights + batches) for total in (found, expected))
    )
