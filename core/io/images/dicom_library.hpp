#pragma once

namespace volute::dicom {

/// Before any use of DCMTK. It silences its log, and where its data dictionary is not installed, gives it the copy that
/// the Python package carries.
void startLibrary();

} // namespace volute::dicom
