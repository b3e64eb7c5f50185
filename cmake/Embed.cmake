# Writes FILES to OUTPUT as the C table SYMBOL; see ctrun_embed.

set(rows "")
foreach(file IN LISTS FILES)
  file(RELATIVE_PATH name ${BASE} ${file})
  file(SIZE ${file} size)
  file(READ ${file} hex HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" text "${hex}")
  string(APPEND rows "    {\"${name}\", {\"${text}\", ${size}}},\n")
endforeach()
file(WRITE ${OUTPUT}
     "#include \"base/embed.h\"\n\nconst embedded_file ${SYMBOL}[] = {\n${rows}    {0},\n};\n")
