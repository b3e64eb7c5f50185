"""Works out {"expression": ...} by walking its syntax tree, so nothing but arithmetic can run."""

import ast
import json
import math
import operator
import sys
from collections.abc import Callable

CONSTANTS = {"pi": math.pi, "e": math.e}
FUNCTIONS: dict[str, Callable[[float], float]] = {
    "abs": abs,
    "sqrt": math.sqrt,
    "exp": math.exp,
    "log": math.log,
    "sin": math.sin,
    "cos": math.cos,
    "tan": math.tan,
}
OPERATORS: dict[type, Callable[..., float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Mod: operator.mod,
    ast.Pow: math.pow,
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
}


def work_out(node: ast.expr) -> float:
    match node:
        case ast.Constant(int() | float() as number) if not isinstance(number, bool):
            return float(number)
        case ast.Name(name) if name in CONSTANTS:
            return CONSTANTS[name]
        case ast.Call(ast.Name(name), [argument], []) if name in FUNCTIONS:
            return FUNCTIONS[name](work_out(argument))
        case ast.UnaryOp(sign, operand) if type(sign) in OPERATORS:
            return OPERATORS[type(sign)](work_out(operand))
        case ast.BinOp(left, sign, right) if type(sign) in OPERATORS:
            return OPERATORS[type(sign)](work_out(left), work_out(right))
    raise ValueError(f"unexpected {ast.unparse(node)}")


def main() -> None:
    expression = " ".join(json.load(sys.stdin)["expression"].split())
    try:
        result = work_out(ast.parse(expression, mode="eval").body)
        if not math.isfinite(result):
            raise ValueError("the result is not a finite number")
    except (ArithmeticError, SyntaxError, ValueError) as problem:
        sys.exit(f"cannot work that out: {problem}")
    is_exact = result.is_integer() and abs(result) < 2**53
    print(json.dumps({"result": int(result) if is_exact else result}))


if __name__ == "__main__":
    main()
