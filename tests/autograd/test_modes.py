from concurrent.futures import ThreadPoolExecutor

import pytest

import typedtensor as tt


def records():
    with tt.inference_mode(False):
        x = tt.ones(1, requires_grad=True)
    return (x * 2).requires_grad


def test_blocks_nest_and_survive_errors():
    with pytest.raises(KeyError), tt.no_grad():
        with tt.enable_grad():
            assert records()
        assert not records()
        raise KeyError
    assert records()


@pytest.mark.parametrize("decorator", [tt.no_grad, tt.no_grad(), tt.inference_mode, tt.inference_mode()])
def test_decorators_with_and_without_parentheses(decorator):
    assert not decorator(records)()
    assert decorator(records).__name__ == "records"
    assert records()


def test_set_grad_enabled_is_a_call_a_block_and_a_decorator():
    tt.set_grad_enabled(False)
    off = tt.is_grad_enabled()
    tt.set_grad_enabled(True)
    with tt.set_grad_enabled(False):
        assert not records()
    decorated = tt.set_grad_enabled(False)(records)
    assert (off, records(), decorated(), records()) == (False, True, False, True)


def test_a_generator_is_inside_only_while_it_runs():
    seen = []

    @tt.no_grad()
    def generate():
        try:
            sent = yield records()
            yield sent
        except KeyError:
            yield records()
        finally:
            seen.append(records())

    generator = generate()
    assert (next(generator), records(), generator.send(5), generator.throw(KeyError())) == (
        False,
        True,
        5,
        False,
    )
    generator.close()
    assert seen == [False]


def test_modes_belong_to_one_thread():
    with tt.no_grad(), ThreadPoolExecutor(1) as pool:
        assert pool.submit(records).result()
        assert not records()


def test_inference_tensors_stay_out_of_autograd():
    ordinary = tt.ones(2)
    with tt.inference_mode():
        made = ordinary + 1
        made += 1
        assert not ordinary[0].is_inference()
    assert made.is_inference() and made[0].is_inference() and not made.clone().is_inference()
    for misuse in (made.requires_grad_, made.zero_, lambda: made * tt.ones(2, requires_grad=True)):
        with pytest.raises(tt.AutogradError, match="inference mode"):
            misuse()
