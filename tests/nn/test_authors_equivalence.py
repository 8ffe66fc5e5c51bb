"""With the same weights, our networks are those of the authors' package."""

import copy

import pytest
import torch
from nodegam.arch import GAMAttBlock, GAMBlock, ODSTBlock
from nodegam.nn_utils import EM15Temp, entmax15, entmoid15
from qhoptim.pyt import QHAdam as ReferenceQHAdam
from torch.testing import assert_close

from gambench.core.losses import MultinomialLogLoss, SquaredError
from gambench.nn import node, sparse_product, step
from gambench.nn.compiled import compiling
from gambench.nn.qhadam import QHAdam

N_FEATURES, N_ROWS = 5, 1024
KINDS = {
    "node": None,
    "gam": {},
    "ga2m": {"pairs": True},
    "gam_attention": {"attention_dim": 4},
    "ga2m_attention": {"pairs": True, "attention_dim": 4},
}
SHAPES = {
    "linear": node.Architecture(
        n_layers=3,
        n_trees=7,
        depth=3,
        extra_outputs=1,
        column_fraction=0.6,
        head_dropout=0,
        l2_lambda=0.1,
    ),
    "mean": node.Architecture(
        n_layers=2,
        n_trees=6,
        depth=4,
        extra_outputs=2,
        column_fraction=1.0,
        head="mean",
        l2_lambda=0.1,
    ),
}


def in_their_layout(ours, value):
    """Their parameter names -> `value(parameter)` of ours, arranged as they store it."""
    shape, n_tree_outputs = ours.shape, ours.n_tree_outputs
    found = {"bias": value(ours.bias).squeeze()}
    if shape.head == "linear":
        found["last_w"] = value(ours.head).permute(0, 3, 2, 1).flatten(0, 2)
    for layer in range(shape.n_layers):
        own = slice(layer * shape.n_trees, (layer + 1) * shape.n_trees)
        # They number the leaves from the other end.
        found[f"{layer}.response"] = value(ours.leaves)[..., own].permute(2, 0, 1).flip(-1)
        found[f"{layer}.feature_thresholds"] = value(ours.thresholds)[:, own].T
        found[f"{layer}.log_temperatures"] = value(ours.log_widths)[:, own].T
        if isinstance(ours, node.NODE):
            selector, own = ours.wiring.selectors[layer], slice(None)
            earlier = torch.arange(layer * n_tree_outputs * shape.n_trees)
            earlier = earlier.view(layer, n_tree_outputs, shape.n_trees).transpose(1, 2)
            order = torch.cat([torch.arange(N_FEATURES), N_FEATURES + earlier.flatten()])
        else:
            selector, order = ours.wiring.selector, torch.arange(N_FEATURES)
            if layer and ours.wiring.keys:
                keys = value(ours.wiring.keys[layer - 1])
                found[f"{layer}.att_key"] = keys.transpose(1, 2).flatten(0, 2)
                found[f"{layer}.att_query"] = value(ours.wiring.queries[layer - 1]).T
        logits, allowed = (
            sparse_product.spread(part, selector.columns(), selector.n_inputs)[:, own][..., order]
            for part in (value(selector.logits), torch.ones_like(selector.logits))
        )
        found[f"{layer}.feature_selection_logits"] = logits.permute(2, 1, 0)
        found[f"{layer}.colsample"] = allowed[:1].permute(2, 1, 0)
    return found


def twins(kind, shape, n_outputs, progress):
    torch.manual_seed(0)
    x = torch.randn(N_ROWS, N_FEATURES)
    settings = {
        "in_features": N_FEATURES,
        "num_trees": shape.n_trees,
        "num_layers": shape.n_layers,
        "num_classes": n_outputs,
        "depth": shape.depth,
        "addi_tree_dim": shape.extra_outputs,
        "colsample_bytree": shape.column_fraction,
        "add_last_linear": shape.head == "linear",
        "l2_lambda": shape.l2_lambda,
        "bin_function": entmoid15,
    }
    options, choice = KINDS[kind], EM15Temp(steps=100)
    if options is None:
        ours = node.NODE(N_FEATURES, n_outputs, shape)
        theirs = ODSTBlock(choice_function=entmax15, **settings)
    else:
        ours = node.NodeGAM(N_FEATURES, n_outputs, shape, **options)
        settings |= {"choice_function": choice, "selectors_detach": False}
        settings["ga2m"] = int(options.get("pairs", False))
        attention = options.get("attention_dim")
        theirs = GAMAttBlock(dim_att=attention, **settings) if attention else GAMBlock(**settings)
    with torch.no_grad():
        theirs(x)
        ours.start(x)
        # Narrower gates put some rows in the clipped region.
        ours.log_widths -= 1.5
        ours.bias.normal_()
        weights = in_their_layout(ours, lambda parameter: parameter)
        for name, parameter in theirs.named_parameters():
            if parameter.requires_grad or name.endswith("colsample"):
                parameter.copy_(weights[name])
    ours.anneal(progress)
    choice.temp_step_callback(100 * progress)
    return ours, theirs, x


def assert_same_step(kind, shape, n_outputs, progress):
    ours, theirs, x = twins(kind, shape, n_outputs, progress)
    y = torch.randint(max(2, n_outputs), (N_ROWS,))
    expected, penalty = theirs(x, return_outputs_penalty=True)
    assert_close(ours(x).squeeze(1), expected, atol=2e-5, rtol=1e-4)

    if n_outputs == 1:
        our_loss, loss = SquaredError(), (expected - y).square().mean()
    else:
        our_loss, loss = (
            MultinomialLogLoss(expected.shape[1]),
            torch.nn.functional.cross_entropy(expected, y),
        )
    (loss + penalty).backward()
    step.backpropagate(ours, step.Batch(x.T, y.float(), torch.ones(1, N_ROWS)), our_loss)
    gradients = in_their_layout(ours, lambda p: torch.zeros_like(p) if p.grad is None else p.grad)
    for name, parameter in theirs.named_parameters():
        if parameter.requires_grad:
            wanted = torch.zeros_like(parameter) if parameter.grad is None else parameter.grad
            tolerance = 1e-6 + 3e-4 * wanted.abs().max().item()
            assert_close(
                gradients[name], wanted, atol=tolerance, rtol=0, msg=lambda m, n=name: n + m
            )


@pytest.mark.parametrize("progress", [0, 0.5, 1])
@pytest.mark.parametrize("head", SHAPES)
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("path", ["dense", "sparse_in_slices"])
def test_outputs_and_gradients_equal_the_authors(kind, head, progress, path, monkeypatch):
    monkeypatch.setattr(sparse_product, "_SPARSE_BELOW", 0 if path == "dense" else 2)
    if path != "dense":
        monkeypatch.setattr(step, "_VALUES_PER_SLICE", 1)
    assert_same_step(kind, SHAPES[head], 1, progress)


@pytest.mark.parametrize("head", SHAPES)
@pytest.mark.parametrize("kind", KINDS)
def test_several_classes_equal_the_authors(kind, head):
    assert_same_step(kind, SHAPES[head], 3, 0.3)


@pytest.mark.parametrize("kind", KINDS)
def test_evaluation_equals_the_authors_even_before_annealing_ends(kind):
    ours, theirs, x = twins(kind, SHAPES["linear"], 1, 0.2)
    assert_close(ours.eval()(x)[:, 0], theirs.eval()(x), atol=2e-5, rtol=1e-4)


def test_compiled_kernels_equal_the_authors():
    shape = node.Architecture(n_layers=2, n_trees=8, depth=2, head_dropout=0)
    with compiling():
        for progress in (0.3, 1):
            assert_same_step("ga2m_attention", shape, 1, progress)


@pytest.mark.filterwarnings("ignore:This overload")
def test_optimiser_follows_the_reference_qhadam():
    torch.manual_seed(0)
    ours = torch.nn.Linear(4, 3)
    theirs, x = copy.deepcopy(ours), torch.randn(20, 4)
    optimiser = QHAdam(ours.parameters(), weight_decay=0.01)
    optimiser.rate.fill_(0.05)
    reference = ReferenceQHAdam(
        theirs.parameters(), lr=0.05, nus=(0.7, 1.0), betas=(0.95, 0.998), weight_decay=0.01
    )
    for _ in range(30):
        reference.zero_grad()
        (ours(x).sin().sum() + theirs(x).sin().sum()).backward()
        optimiser.step()
        reference.step()
    assert_close(ours.weight, theirs.weight, atol=1e-5, rtol=1e-4)
