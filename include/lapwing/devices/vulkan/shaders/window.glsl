// For shaders in which an invocation computes one quad of channels of one output pixel.

struct Site {
  int pixel;  // Of the whole output.
  int image;
  ivec2 place;  // As (row, column).
  int channel;
  int count;  // Of channels from there on.
};

Site find_site(int channels) {
  const int quads = ceil_div(channels, 4);
  const int pixel = invocation_index() / quads;
  const int row = pixel / job.at.output_width;
  const int image = row / job.at.output_height;
  const int channel = 4 * (invocation_index() - pixel * quads);
  const ivec2 place = ivec2(row - image * job.at.output_height, pixel - row * job.at.output_width);
  return Site(pixel, image, place, channel, channels - channel);
}

ivec2 tap_place(Site site, int y, int x) {
  return site.place * ivec2(job.at.row_stride, job.at.column_stride) - ivec2(job.at.top, job.at.left) +
         ivec2(y * job.at.row_dilation, x * job.at.column_dilation);
}

bool is_inside(ivec2 place) { return all(lessThan(uvec2(place), uvec2(job.at.input_height, job.at.input_width))); }

Quad read_pixel(Site site, ivec2 place, int channels) {
  const int pixel = (site.image * job.at.input_height + place.x) * job.at.input_width + place.y;
  return source_quad(pixel * channels + site.channel, site.count);
}
