// example SCAN IMAGE: reconstructs a scan with wavelets, and saves it.
#include <volute/volute.hpp>

#include <iostream>

int main(int argc, char** argv) {
    if (argc != 3) {
        std::cerr << "usage: example SCAN IMAGE\n";
        return 2;
    }
    try {
        const volute::api::Image image = volute::api::reconstruct(argv[1], {{"method", "wavelet"}});
        for (const std::string& warning : image.warnings()) {
            std::cerr << warning << '\n';
        }
        image.save(argv[2]);
        std::cout << image.shape()[0] << " x " << image.shape()[1] << " voxels\n";
    } catch (const volute::api::Error& error) {
        std::cerr << error.what() << '\n' << error.remedy() << '\n';
        return 1;
    }
}
