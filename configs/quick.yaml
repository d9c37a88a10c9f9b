# The five methods on four small data sets.
name: quick
datasets: [iris, wine, ionosphere, wdbc]
