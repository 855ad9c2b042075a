from typing import Literal

import pytest
from pydantic import Field, ValidationError, field_validator
from pydantic_core import PydanticCustomError

from harness import Options
from harness.interface.validation import as_input_error


class Inner(Options):
    depth: int = 1


class Example(Options):
    count: int = 1
    rate: float = Field(0.5, gt=0, le=1.5)
    flag: bool = False
    kind: Literal["a", "b"] = "a"
    names: tuple[str, ...] = Field(("x",), min_length=1)
    inner: Inner = Inner()
    checked: str = ""

    @field_validator("checked")
    @classmethod
    def _refuse(cls, value):
        if value == "value":
            raise ValueError("Value error, {braces} and a tuple stay as written")
        raise PydanticCustomError(value, "The plugin's own words")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"count": 1.5}, "count: expected a whole number, and got 1.5."),
        ({"rate": "high"}, "rate: expected a number, and got 'high'."),
        ({"rate": 0}, "rate: expected a number greater than 0, and got 0."),
        ({"rate": 2}, "rate: expected a number less than or equal to 1.5, and got 2."),
        ({"flag": "maybe"}, "flag: expected true or false, and got 'maybe'."),
        ({"kind": "c"}, "kind: expected 'a' or 'b', and got 'c'."),
        ({"names": "x"}, "names: expected a list, and got 'x'."),
        ({"names": []}, "names: expected 1 or more values, and got []."),
        ({"inner": 3}, "inner: expected a table, and got 3."),
        ({"inner": {"detph": 2}}, 'inner.detph: unknown key. Did you mean "depth"?'),
        ({"checked": "value"}, "checked: Value error, {braces} and a tuple stay as written."),
        ({"checked": "custom"}, "checked: 'custom' is not valid: The plugin's own words"),
        ({"checked": "less_than"}, "checked: 'less_than' is not valid: The plugin's own words"),
    ],
)
def test_a_fault_says_what_was_expected_and_what_was_given(table, message):
    with pytest.raises(ValidationError) as caught:
        Example.model_validate(table)
    assert str(as_input_error(caught.value, Example)) == message
