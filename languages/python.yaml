python:
  aliases: [py, python3]
  extensions: [.py]
  interpreters: [python, "python3*", uv]
  images: [ctrun/python, "python:3.13-slim"]
  run: [python3, -u, "{file}"]
  env:
    PYTHONDONTWRITEBYTECODE: 1
