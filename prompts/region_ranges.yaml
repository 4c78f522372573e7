# The 1st and 99th percentiles of 3,000 real faces. Written by training/scripts/fit_region_ranges.py.
eyebrows:
  lightness: [-30.28, 12.27]
  redness: [-9.73, 5.15]
  sharpness: [-0.39, 1.64]
  yellowness: [-13.0, 6.76]
eyes:
  lightness: [-38.95, 5.08]
  redness: [-13.55, 6.84]
  sharpness: [-0.25, 2.18]
  yellowness: [-18.32, 4.6]
mouth:
  lightness: [-24.88, 9.97]
  redness: [-5.91, 16.56]
  sharpness: [-0.44, 1.5]
  yellowness: [-9.7, 7.99]
nose:
  lightness: [-9.74, 20.83]
  redness: [-4.06, 8.14]
  sharpness: [-0.45, 1.06]
  yellowness: [-5.95, 8.07]
