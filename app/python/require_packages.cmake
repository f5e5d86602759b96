# For pip, which cannot install Debian's packages: names all that are missing at once.
execute_process(COMMAND bash -c "source scripts/common.sh && missing_packages \"\${core_packages[@]}\""
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE missing OUTPUT_STRIP_TRAILING_WHITESPACE)
string(REPLACE "\n" " " missing "${missing}")
if(NOT EXISTS ${Python_INCLUDE_DIR}/Python.h)
  string(APPEND missing " python3-dev")
endif()
string(STRIP "${missing}" missing)
if(missing)
  message(FATAL_ERROR "Volute cannot be built, because Debian packages are missing. Install them, and try again:\n"
    "  sudo apt-get install ${missing}")
endif()
