// The tab's title and icon show the page's state.
