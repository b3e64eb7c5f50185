// Works out {"expression": ...} by recursive descent, so nothing but arithmetic can run.
"use strict";

const CONSTANTS = new Map([["pi", Math.PI], ["e", Math.E]]);
const FUNCTIONS = ["abs", "sqrt", "exp", "log", "sin", "cos", "tan"];
const OPERATORS = {
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => a / b,
  // The remainder has the sign of the divisor.
  "%": (a, b) => (a % b) + ((a % b) * b < 0 ? b : 0),
};

function finite(number) {
  if (!Number.isFinite(number)) throw new Error("the result is not a finite number");
  return number;
}

function workOut(expression) {
  const tokens = expression.match(/(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|[a-z]+|\*\*|\S/gi) ?? [];
  const accept = (...choices) => (choices.includes(tokens[0]) ? tokens.shift() : undefined);
  const unexpected = () => new Error(`unexpected ${tokens[0] ?? "end"}`);

  const leftToRight = (operand, ...signs) => () => {
    let value = operand();
    for (let sign; (sign = accept(...signs)); ) value = finite(OPERATORS[sign](value, operand()));
    return value;
  };
  const product = leftToRight(power, "*", "/", "%");
  const sum = leftToRight(product, "+", "-");

  function power() {
    const sign = accept("+", "-");
    if (sign) return OPERATORS[sign](0, power());
    const base = atom();
    return finite(accept("**") ? base ** power() : base);
  }

  function atom() {
    if (/^\.?\d/.test(tokens[0])) return Number(tokens.shift());
    if (CONSTANTS.has(tokens[0])) return CONSTANTS.get(tokens.shift());
    const name = accept(...FUNCTIONS);
    if (!accept("(")) throw unexpected();
    const value = sum();
    if (!accept(")")) throw unexpected();
    return finite(name ? Math[name](value) : value);
  }

  const result = sum();
  if (tokens.length > 0) throw unexpected();
  return result;
}

try {
  const { expression } = JSON.parse(require("node:fs").readFileSync(0, "utf8"));
  console.log(JSON.stringify({ result: workOut(expression) }));
} catch (problem) {
  console.error(`cannot work that out: ${problem.message}`);
  process.exitCode = 1;
}
