// In a cube, a mode's squared wavenumber is a whole multiple of the lowest: the sum of its bins' squares.
#pragma once

INLINE int signed_bin(int bin, int side) { return 2 * bin < side ? bin : bin - side; }
