name: calculator-python
description: >-
  Works out an arithmetic expression in double precision. It knows + - * / % **, brackets,
  pi, e, abs, sqrt, exp, log, sin, cos and tan.
origin: shipped with ctrun
entry: calculator.py
input: input.json
