# One libFuzzer program for each function of parsers.cpp. They need Clang.
target_compile_options(clkit_io PUBLIC -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all
                                       -D_GLIBCXX_ASSERTIONS)
target_link_options(clkit_io PUBLIC -fsanitize=address,undefined)

add_custom_target(fuzzers)
foreach(parser any_file beam_text file_list header_cards npy_header table uvfits)
  add_executable(fuzz_${parser} parsers.cpp)
  target_compile_definitions(fuzz_${parser} PRIVATE CLKIT_FUZZED=${parser})
  target_link_libraries(fuzz_${parser} PRIVATE clkit::io -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${parser})
endforeach()
