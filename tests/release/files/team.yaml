version: 1
extends: strict
