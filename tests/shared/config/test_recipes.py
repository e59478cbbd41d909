import pytest

from seqwright.api.job import configure
from seqwright.shared.config.recipes import adjust, describe
from seqwright.shared.errors import UserError
from seqwright.tasks import BUILT_IN, TASKS


@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
def test_every_shipped_recipe_is_valid_and_every_setting_explained(task):
    recipes = {path.stem for path in task.folder.glob("recipes/*.toml")}
    assert recipes >= ({"default", "best"} if task.name in BUILT_IN else {"default"})
    for recipe in recipes:
        assert all(
            not text.startswith("None") for *_, text in describe(configure(task, None, recipe, {}))
        )


def test_settings_lie_over_a_users_recipe_which_lies_over_the_default(write):
    recipe = write("mine.toml", "\ufeff[model]\nunits = 7\nlayers = 3\n")
    default = configure(TASKS["ner"], None, None, {})
    config = configure(TASKS["ner"], None, recipe, {"model.layers": "2", "batch-tokens": "99"})
    assert (config.model.units, config.model.layers, config.training.batch_tokens) == (7, 2, 99)
    assert config.training.learning_rate == default.training.learning_rate


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"lerning_rate": 1}, "Did you mean training.learning_rate"),
        ({"units": "many"}, "units cannot be 'many'"),
        ({"dropout": 1.5}, "dropout cannot be 1.5"),
        ({"learning_rate": "nan"}, "learning_rate cannot be"),
        ({"encoder": "transformer", "units": 30}, "multiple of 2 × heads"),
    ],
)
def test_a_wrong_setting_is_named(settings, message):
    with pytest.raises(UserError, match=message):
        configure(TASKS["ner"], None, None, settings)


@pytest.mark.parametrize("content", ["[model]\nunitz = 3", "[model]\nunits = -1", "[model"])
def test_a_wrong_recipe_is_named(write, content):
    with pytest.raises(UserError, match=r"mine\.toml: "):
        configure(TASKS["ner"], None, write("mine.toml", content), {})


def test_a_trained_run_can_change_only_its_decoding():
    config = configure(TASKS["lm"], None, None, {"seed": 4})
    changed = adjust(config, {"seed": 9}, ["decoding"])
    assert (changed.training.seed, changed.decoding.seed) == (4, 9)
    with pytest.raises(UserError, match="units cannot be changed"):
        adjust(config, {"units": 9}, ["decoding"])
