#include "core/io/images/dicom_library.hpp"

#include "core/base/own_files.hpp"

#include <dcmtk/dcmdata/dcdict.h>
#include <dcmtk/oflog/oflog.h>

#include <mutex>

namespace volute::dicom {

void startLibrary() {
    static std::once_flag started;
    std::call_once(started, [] {
        OFLog::configure(OFLogger::OFF_LOG_LEVEL);
        if (!dcmDataDict.isDictionaryLoaded()) {
            dcmDataDict.wrlock().loadDictionary(ownFile("dicom.dic").c_str(), OFFalse);
            dcmDataDict.wrunlock();
        }
    });
}

} // namespace volute::dicom
