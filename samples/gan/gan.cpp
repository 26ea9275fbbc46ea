// train_gan IMAGES SHEET.png [STEPS]: learns from an IDX file of pictures, such as Fashion-MNIST's
// train-images-idx3-ubyte.gz, and writes a sheet of pictures of its own.

#include "gan.h"

#include <tinyc/Session.h>

#include <png.h>
#include <zlib.h>

#include <array>
#include <cstdio>

namespace {

using Picture = std::array<uint8_t, GAN_INPUT_IMAGE_ELEMENTS>;

std::vector<Picture> readPictures(const std::string &path) {
  const std::unique_ptr<gzFile_s, decltype(&gzclose)> file(gzopen(path.c_str(), "rb"), gzclose);
  std::array<uint8_t, 16> header{};
  if (!file || !gzfread(header.data(), header.size(), 1, file.get()))
    throw std::runtime_error("cannot read " + path);
  if (header[2] != 8 || header[3] != 3 || header[11] != 28 || header[15] != 28)
    throw std::runtime_error(path + " is not an IDX file of pictures of 28 by 28 bytes");
  std::vector<Picture> pictures;
  for (Picture next; gzfread(next.data(), next.size(), 1, file.get());)
    pictures.push_back(next);
  return pictures;
}

void writeSheet(tinyc::Session &session, const std::string &path) {
  const tinyc_tensor &sheet = *session.info().outputs[GAN_OUTPUT_SHEET];
  std::vector<uint8_t> pixels(sheet.bytes);
  void *output = pixels.data();
  const void *unread = nullptr;
  session.predict(tinyc_rows(1, &unread), &output);

  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.height = sheet.shape[0];
  image.width = sheet.shape[1];
  image.format = PNG_FORMAT_GRAY;
  if (!png_image_write_to_file(&image, path.c_str(), 0, pixels.data(), 0, nullptr))
    throw std::runtime_error("cannot write " + path + ": " + image.message);
}

bool printLosses(const tinyc_record &record) {
  if (record.step % 200 == 0)
    std::printf("step %lld: discriminator %.3f, generator %.3f\n",
                static_cast<long long>(record.step), record.metrics[GAN_METRIC_DISCRIMINATOR_LOSS],
                record.metrics[GAN_METRIC_GENERATOR_LOSS]);
  return true;
}

} // namespace

int main(int argc, char **argv) try {
  if (argc < 3)
    throw std::runtime_error("usage: train_gan IMAGES SHEET.png [STEPS]");
  const std::vector<Picture> pictures = readPictures(argv[1]);
  const void *input = pictures.data();
  auto run = tinyc::sized<tinyc_run>();
  run.steps = argc > 3 ? std::stoi(argv[3]) : 0;

  tinyc::Session session(gan_model());
  session.bind_training(tinyc_rows(std::ssize(pictures), &input));
  session.realize(run, printLosses);
  writeSheet(session, argv[2]);
} catch (const std::exception &error) {
  std::fprintf(stderr, "train_gan: %s\n", error.what());
  return 1;
}
