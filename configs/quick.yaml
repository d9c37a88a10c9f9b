# The five methods on four small data sets, in about half a minute.
name: quick
datasets: [iris, wine, ionosphere, wdbc]
