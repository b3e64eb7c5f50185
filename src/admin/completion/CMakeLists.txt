ctrun_library(completion profile)
ctrun_program(ctrun-completion completion)

file(GLOB scripts CONFIGURE_DEPENDS scripts/*)
ctrun_embed(completion completion_scripts ${CMAKE_CURRENT_SOURCE_DIR}/scripts ${scripts})

install(FILES scripts/ctrun.bash DESTINATION share/bash-completion/completions RENAME ctrun)
install(FILES scripts/ctrun.zsh DESTINATION share/zsh/site-functions RENAME _ctrun)
install(FILES scripts/ctrun.fish DESTINATION share/fish/vendor_completions.d)
