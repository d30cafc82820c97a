# The schema and the browser. Each is skipped where its tool is missing. The system's Python has Debian's jsonschema.

find_program(LAPWING_PYTHON python3 HINTS /usr/bin)
foreach(check schema browser)
  add_test(NAME report_${check}
           COMMAND ${LAPWING_PYTHON} ${CMAKE_CURRENT_LIST_DIR}/published_test.py $<TARGET_FILE:lapwing> ${check})
  set_tests_properties(report_${check} PROPERTIES SKIP_RETURN_CODE 77 DISABLED $<NOT:$<BOOL:${LAPWING_PYTHON}>>)
endforeach()
