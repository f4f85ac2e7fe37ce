"""Files of laboratory results, as a LIMS or a spreadsheet saved them."""
