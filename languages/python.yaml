python:
  aliases: [py, python3]
  extensions: [.py]
  interpreters: [python, "python3*", uv]
  images: [ctrun/python, "python:3.13-slim"]
  run: [python3, -u, "{file}"]
  env:
    PYTHONDONTWRITEBYTECODE: 1
  boot:
    command: [python3, -u, /dev/fd/4]
    script:
      - python/plots.py
      - python/modules.py
      - python/ending.py
      - python/program.py
      - python/repl.py
      - python/main.py
    forks: true
    repl: true
    # What the loader, the C library, Python and the usual preloaded modules read as they start.
    unless_env:
      [
        "PYTHON*", "LD_*", "GLIBC_*", "MALLOC_*", "LC_*", LANG, LANGUAGE, LOCPATH, "TZ*", HOME, PATH,
        TMPDIR, "XDG_*", "*_NUM_THREADS", "OMP_*", "OPENBLAS_*", "MKL_*", "NPY_*", "NUMPY_*",
        "PANDAS_*", "SCIPY_*", "MPL*", MATPLOTLIBRC, "OPENSSL_*", "SETUPTOOLS_*", "COVERAGE_*",
      ]
