r:
  aliases: [rscript]
  extensions: [.r]
  interpreters: [Rscript]
  images: [ctrun/r, "r-base:4.4.2"]
  sample: print(1)
  file: main.R
  run: [Rscript, "{file}"]
