# The five methods under one sound protocol on every bundled data set.
# A set is scored on its official test rows if it has any, else by nested cross-validation.
name: all
datasets: [satimage, letter, shuttle, usps, vowel, dna, vehicle, glass, ionosphere, pima, iris,
           wine, wdbc, segment, mfeat, banana, orl]
