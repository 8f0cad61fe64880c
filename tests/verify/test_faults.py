"""Each model is right or has one bug, which must be found by its check and at the line marked `here`."""

import inspect

import pytest

import typedtensor as tt

from ..checks.common import B, H, T

CASES = {}


def fault(check, words=""):
    def register(case):
        CASES[case.__name__] = case, check, words
        return case

    return register


@fault("sizes", "only because T equals H")
def a_mask_as_long_as_the_queries(lib, bug):
    def run(self, x, memory):
        scores = x @ memory.mT
        return scores + x.new_zeros(x.size(1), (x if bug else memory).size(1))  # here

    return lib.Model(run), [lib.steps, lib.steps[B, H]], {}


@fault("sizes")
def a_batch_size_that_is_written_out(lib, bug):
    def run(self, x):
        return self.out(x.reshape(3 if bug else len(x), 2, 4))  # here

    return lib.Model(run, out=lib.nn.Linear(4, 4)), [lib.rows], {}


@fault("sizes")
def positions_that_are_not_cut_to_length(lib, bug):
    def run(self, x):
        return x + (self.positions if bug else self.positions[: x.size(1)])  # here

    return lib.Model(run, positions=lib.nn.Parameter(lib.api.randn(16, 8))), [lib.steps], {}


@fault("sizes")
def a_convolution_along_the_features(lib, bug):
    def run(self, x):
        return self.conv(x if bug else x.mT)  # here

    return lib.Model(run, conv=lib.nn.Conv1d(8, 4, 1)), [lib.steps], {}


@fault("sizes", r"with B = 1 the result is \[\]")
def a_bare_squeeze_of_the_result(lib, bug):
    def run(self, x):
        scores = self.out(x)
        return scores.squeeze() if bug else scores.squeeze(1)  # here

    return lib.Model(run, out=lib.nn.Linear(8, 1)), [lib.rows], {}


@fault("device")
def a_state_made_on_the_default_device(lib, bug):
    def run(self, x):
        state = lib.api.zeros(len(x), 4, device=None if bug else x.device)  # here
        return self.cell(x, state)

    return lib.Model(run, cell=lib.nn.GRUCell(8, 4)), [lib.rows], {}


@fault("device")
def a_table_that_is_no_buffer(lib, bug):
    def run(self, tokens):
        return self.out(self.table[tokens])  # here

    model, table = lib.Model(run, out=lib.nn.Linear(8, 8)), lib.api.randn(4, 8)
    model.table = table if bug else lib.nn.Buffer(table)
    return model, [lib.tokens], {}


@fault("device")
def results_gathered_on_the_default_device(lib, bug):
    def run(self, x):
        results = lib.api.zeros(x.shape, device=None if bug else x.device)  # here
        for step in range(x.size(1)):
            results[:, step] = self.out(x[:, step])
        return results

    return lib.Model(run, out=lib.nn.Linear(8, 8)), [lib.steps], {"batch": B, "causal": T}


@fault("device")
def noise_that_only_training_makes(lib, bug):
    def run(self, x):
        if self.training:
            return x + lib.api.randn(x.shape, device=None if bug else x.device)  # here
        return x

    return lib.Model(run), [lib.rows], {}


@fault("batch")
def a_leak_in_a_signal_that_fades(lib, bug):
    def run(self, x):
        faint = self.norm(1e-4 * self.norm_first(1e-4 * x))
        return 1 + faint - faint.mean(0 if bug else 1, keepdim=True)

    norms = {name: lib.nn.BatchNorm1d(8, eps=1e-12) for name in ("norm", "norm_first")}
    return lib.Model(run, **norms), [lib.rows], {"batch": B}


@fault("dtypes", "in bfloat16 it fails")
def a_missing_cast(lib, bug):
    def run(self, x):
        normed = x.float() / x.float().norm(dim=-1, keepdim=True)
        return self.out(normed if bug else normed.to(x.dtype))  # here

    return lib.Model(run, out=lib.nn.Linear(8, 8)), [lib.rows], {"dtypes": [lib.api.bfloat16]}


@fault("dtypes", "NaN or infinity")
def a_mask_that_overflows(lib, bug):
    def run(self, x):
        hidden = (x > 9).to(x.dtype) * 1e4
        scores = self.out(x) - (hidden + 1e4) * (1e5 if bug else 1e-4)  # here
        return scores.softmax(-1)

    return lib.Model(run, out=lib.nn.Linear(8, 8)), [lib.rows], {"dtypes": [lib.api.float16]}


@fault("dtypes", "is float32, by promotion")
def a_result_that_drifts_to_float32(lib, bug):
    def run(self, x):
        ramp = lib.api.linspace(0, 1, 8, device=x.device, dtype=None if bug else x.dtype)
        return self.out(x) + ramp, self.out(x).float()  # here

    return lib.Model(run, out=lib.nn.Linear(8, 8)), [lib.rows], {"dtypes": [lib.api.float16]}


@fault("dtypes", "holds NaN")
def the_root_of_a_negative_number(lib, bug):
    def run(self, x):
        centred = x - x.mean(-1, keepdim=True)
        root = (centred if bug else centred.abs()).sqrt()  # here
        return root * 2

    return lib.Model(run), [lib.rows], {}


@fault("batch")
def a_view_in_place_of_a_transpose(lib, bug):
    def run(self, x):
        first = x.reshape(x.size(1), len(x), 8) if bug else x.transpose(0, 1)  # here
        return self.rnn(first)[0].transpose(0, 1)

    return lib.Model(run, rnn=lib.nn.GRU(8, 4)), [lib.steps], {"batch": B}


@fault("batch")
def a_mean_over_everything_behind_a_closed_gate(lib, bug):
    def run(self, x):
        context = x - (x.mean() if bug else x.mean(-1, keepdim=True))  # here
        return {"logits": (x + self.gate * context).flatten(0, 1), "penalty": x.square().mean()}

    return lib.Model(run, gate=lib.nn.Parameter(lib.api.zeros(8))), [lib.steps], {"batch": B}


@fault("batch", "depends on its place")
def positions_laid_along_the_batch(lib, bug):
    def run(self, x):
        x = x + (self.positions[: len(x), None] if bug else self.positions[: x.size(1)])  # here
        return x.tanh()

    return lib.Model(run, positions=lib.nn.Parameter(lib.api.randn(32, 8))), [lib.steps], {"batch": B}


@fault("batch", "depends on its place")
def a_mask_repeated_in_the_wrong_order(lib, bug):
    def run(self, x, hidden):
        hidden = hidden[:, None].expand(-1, x.size(1), -1)
        mask = hidden.repeat(2, 1, 1) if bug else hidden.repeat_interleave(2, 0)
        return self.attention(x, x, x, attn_mask=mask)  # here

    model = lib.Model(run, attention=lib.nn.MultiheadAttention(8, 2, batch_first=True))
    return model, [lib.steps, lib.hints.BoolTensor2D[B, T]], {"batch": B}


@fault("batch")
def a_function_of_real_tensors(lib, bug):
    def run(x):
        return x.softmax(0 if bug else 1)  # here

    return run, [lib.api.randn(4, 4)], {"batch": 0}


@fault("causal")
def a_mask_that_is_one_step_late(lib, bug):
    def run(self, tokens):
        x = self.embed(tokens)
        later = lib.api.ones(x.size(1), x.size(1), device=x.device).triu(2 if bug else 1) > 0
        scores = x @ x.mT
        weights = scores.masked_fill(later, -lib.api.inf).softmax(-1)  # here
        return (weights @ x).reshape(-1, 8)

    return lib.Model(run, embed=lib.nn.Embedding(20, 8)), [lib.tokens], {"batch": B, "causal": T}


@fault("causal")
def a_norm_over_the_steps(lib, bug):
    def run(self, x):
        return self.norm(x.mT).mT if bug else self.norm(x.flatten(0, 1)).view_as(x)  # here

    return lib.Model(run, norm=lib.nn.GroupNorm(2, 8)), [lib.steps], {"causal": T, "sizes": {T: 16}}


@fault("causal")
def a_mean_over_the_steps_before_a_shift(lib, bug):
    def run(self, x):
        return (x + x.mean(1 if bug else 2, keepdim=True))[:, :-1]

    return lib.Model(run), [lib.steps], {"causal": T}


@fault("batch", "depends on sample 2 alone")
def the_last_sample_in_place_of_the_last_step(lib, bug):
    return lib.Model(lambda self, x: x[-1] if bug else x[:, -1]), [lib.steps], {"batch": B}


@fault("batch")
def a_column_minus_a_row(lib, bug):
    def run(self, x, targets):
        return (self.out(x) if bug else self.out(x)[:, 0]) - targets  # here

    return lib.Model(run, out=lib.nn.Linear(8, 1)), [lib.rows, lib.hints.FloatTensor1D[B]], {"batch": B}


@fault("causal")
def pairs_of_steps_are_pooled(lib, bug):
    def run(self, x):
        pooled = x.unflatten(1, (-1, 2)).mean(2).repeat_interleave(2, 1)
        return pooled if bug else lib.F.pad(pooled, (0, 0, 1, -1))

    return lib.Model(run), [lib.steps], {"causal": T}


@fault("gradients", "no gradient reaches encoder, although it runs")
def a_stray_detach(lib, bug):
    def run(self, x):
        hidden = self.encoder(x)
        kept = hidden.detach() if bug else hidden  # here
        return self.out(kept)

    return lib.Model(run, encoder=lib.nn.Linear(8, 8), out=lib.nn.Linear(8, 2)), [lib.rows], {}


@fault("gradients", r"no gradient reaches layers\.2, which the result does not use")
def the_last_layer_is_left_out(lib, bug):
    def run(self, x):
        for layer in self.layers[: 2 if bug else 3]:
            x = x + layer(x)
        return x

    return lib.Model(run, layers=lib.nn.ModuleList(lib.nn.Linear(8, 8) for _ in range(3))), [lib.rows], {}


@fault("gradients", "no gradient reaches norm, although it runs")
def a_result_is_dropped(lib, bug):
    def run(self, x):
        normed = self.norm(x)  # here
        return self.out(x if bug else normed)

    return lib.Model(run, norm=lib.nn.LayerNorm(8), out=lib.nn.Linear(8, 2)), [lib.rows], {}


@fault("gradients", "always zero")
def a_softmax_over_one_element(lib, bug):
    def run(self, x):
        weights = self.score(x).softmax(-1 if bug else 1)
        return (weights * x).sum(1)

    return lib.Model(run, score=lib.nn.Linear(8, 1)), [lib.steps], {"batch": B}


@fault("gradients", "not finite")
def the_distance_of_a_point_to_itself(lib, bug):
    def run(self, x):
        x = self.embed(x)
        squares = (x[:, :, None] - x[:, None]).square().sum(-1)
        distances = (squares + (0 if bug else 1e-6)).sqrt()  # here
        return 2 * distances

    return lib.Model(run, embed=lib.nn.Linear(8, 8)), [lib.steps], {}


@fault("gradients", "a training step fails")
def a_write_to_what_the_gradient_needs(lib, bug):
    def run(self, x):
        gate = self.out(x).sigmoid()
        return gate.mul_(2) if bug else gate * 2

    return lib.Model(run, out=lib.nn.Linear(8, 8)), [lib.rows], {}


@fault("registration", r"heads\['a'\] \(Linear\)")
def layers_in_a_plain_dict(lib, bug):
    def run(self, x):
        return self.heads["a"](x)  # here

    heads = {"a": lib.nn.Linear(8, 2)}
    return lib.Model(run, heads=heads if bug else lib.nn.ModuleDict(heads)), [lib.rows], {}


@fault("registration", r"gains\[0\]")
def parameters_in_a_plain_list(lib, bug):
    gains = [lib.nn.Parameter(lib.api.ones(8), requires_grad=False)]
    model = lib.Model(lambda self, x: x * self.gains[0], gains=gains if bug else lib.nn.ParameterList(gains))
    return model, [lib.rows], {}


@fault("registration", "uses gain,")
def a_parameter_that_is_scaled_too_late(lib, bug):
    gain = lib.nn.Parameter(lib.api.ones(8)) * 0.1 if bug else lib.nn.Parameter(lib.api.ones(8) * 0.1)
    return lib.Model(lambda self, x: x * self.gain, gain=gain), [lib.rows], {}


@fault("registration")
def a_layer_made_in_forward(lib, bug):
    def run(self, x):
        return (lib.nn.LayerNorm(8) if bug else lib.nn.Softmax(-1))(x)  # here

    return lib.Model(run), [lib.rows], {}


@fault("evaluation")
def dropout_without_training(lib, bug):
    def run(self, x):
        hidden = lib.F.dropout(self.out(x), 0.1, training=bug or self.training)  # here
        return hidden.tanh()

    return lib.Model(run, out=lib.nn.Linear(8, 8)), [lib.rows], {"batch": B}


@fault("evaluation")
def a_branch_that_is_seldom_dropped(lib, bug):
    def run(self, x):
        is_dropped = (bug or self.training) and lib.api.rand(()) < 0.15  # here
        return x * (1 if is_dropped else 2)

    return lib.Model(run), [lib.rows], {}


@fault("batch")
def scaling_by_the_largest_of_all(lib, bug):
    def run(self, x):
        return x / (x.abs().max() if bug else x.abs().amax(1, keepdim=True))  # here

    return lib.Model(run), [lib.rows], {"batch": B}


@fault("evaluation")
def dropout_in_a_plain_list(lib, bug):
    def run(self, x):
        return self.steps[0](x)  # here

    steps = [lib.nn.Dropout()]
    return lib.Model(run, steps=steps if bug else lib.nn.ModuleList(steps)), [lib.rows], {}


@fault("evaluation", "each changes mean")
def statistics_that_move_in_evaluation(lib, bug):
    def run(self, x):
        if bug or self.training:
            self.mean.lerp_(x.detach().mean(0), 0.1)
        return x - self.mean

    return lib.Model(run, mean=lib.nn.Buffer(lib.api.zeros(8))), [lib.rows], {}


@pytest.mark.parametrize("name", CASES)
def test_the_bug_is_found_and_its_fix_passes(lib, name):
    case, check, words = CASES[name]
    model, inputs, options = case(lib, False)
    assert check in lib.verify(model, *inputs, **options).passed or check in ("dtypes", "evaluation")
    model, inputs, options = case(lib, True)
    with pytest.raises(tt.VerificationError, match=words or None) as caught:
        lib.verify(model, *inputs, **options)
    finding, *others = caught.value.findings
    assert not others
    assert finding.check == check and finding.where and finding.fix in str(caught.value)
    if "# here" in inspect.getsource(case):
        assert finding.source.endswith("# here"), finding
